// Package sawmillv1 is Sawmill's gRPC API, generated from the .proto files beside it.
package sawmillv1
