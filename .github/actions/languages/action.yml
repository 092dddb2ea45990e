name: Languages
description: Installs the Python, Go, Node and Java that the packages are built and tested with.
runs:
  using: composite
  steps:
    - uses: actions/setup-python@v5
      with:
        python-version: "3.11"
    - uses: actions/setup-go@v5
      with:
        go-version-file: conformance/go/go.mod
        cache-dependency-path: conformance/go/go.sum
    - uses: actions/setup-node@v4
      with:
        node-version: 20
    - uses: actions/setup-java@v4
      with:
        distribution: temurin
        java-version: 17
