// Package version says which build this is, and which peers it works with.
package version

import "cmp"

// stamp is set by the linker, from tools/version.sh.
var stamp string

// String is the build's version, or "dev" if the Makefile did not build it.
func String() string { return cmp.Or(stamp, "dev") }
