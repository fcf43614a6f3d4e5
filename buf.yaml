version: v2
modules:
  - path: proto
    lint:
      use: [STANDARD, COMMENTS]
    breaking:
      use: [FILE]
  # protovalidate's schema. The Makefile prints it from the Go module, so no registry is needed.
  - path: bin/proto-imports
    lint:
      ignore: [bin/proto-imports]
