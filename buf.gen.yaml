version: v2
inputs:
  - directory: proto
plugins:
  - local: protoc-gen-go
    out: proto
    opt: paths=source_relative
  - local: protoc-gen-go-grpc
    out: proto
    opt: paths=source_relative
  - local: protoc-gen-reference
    out: docs
    opt: source=proto/reference.md.in
    strategy: all
