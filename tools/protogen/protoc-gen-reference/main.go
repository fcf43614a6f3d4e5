// Command protoc-gen-reference writes the API's reference page, from the comments and options in
// its protos and from a file of examples.
package main

import (
	"flag"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/types/pluginpb"
)

func main() {
	var options flag.FlagSet
	sourcePath := options.String("source", "", "the file of the page's own text and examples")
	protogen.Options{ParamFunc: options.Set}.Run(func(plugin *protogen.Plugin) error {
		plugin.SupportedFeatures = uint64(pluginpb.CodeGeneratorResponse_FEATURE_PROTO3_OPTIONAL)
		text, err := readSource(*sourcePath)
		if err != nil {
			return err
		}
		return newPage(plugin, text).write()
	})
}
