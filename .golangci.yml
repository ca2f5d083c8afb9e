version: "2"

linters:
  default: standard
  enable: [errorlint, misspell, nilerr, revive, unconvert, unparam, usetesting]
  exclusions:
    presets: [std-error-handling]
    rules:
      # avo's instructions are meant to read as assembly.
      - path: internal/base/simd/genamd64/
        text: dot.imports|ST1001

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
