# Left out: checks that ask for C11's optional _s functions, or that fire on the ordinary use of Lua's and POSIX's APIs.
Checks: >
  -*,
  bugprone-*,
  -bugprone-easily-swappable-parameters,
  -bugprone-implicit-widening-of-multiplication-result,
  -bugprone-narrowing-conversions,
  -bugprone-reserved-identifier,
  -bugprone-assignment-in-if-condition,
  -bugprone-multi-level-implicit-pointer-conversion,
  -bugprone-switch-missing-default-case,
  cert-err34-c,
  cert-flp30-c,
  clang-analyzer-core.*,
  clang-analyzer-deadcode.*,
  clang-analyzer-security.*,
  -clang-analyzer-security.insecureAPI.DeprecatedOrUnsafeBufferHandling,
  clang-analyzer-unix.*,
  clang-diagnostic-*,
  misc-redundant-expression,
  performance-type-promotion-in-math-fn,
  readability-duplicate-include,
  readability-inconsistent-declaration-parameter-name,
  readability-misleading-indentation,
  readability-redundant-control-flow,
  readability-redundant-declaration
WarningsAsErrors: "*"
HeaderFilterRegex: "/(engine|spec)/"
# A smaller budget for each function's paths than the default keeps the analyzer quick.
ExtraArgsBefore: [-Xclang, -analyzer-config, -Xclang, max-nodes=50000]
CheckOptions:
  - { key: bugprone-sizeof-expression.WarnOnSizeOfPointerToAggregate, value: false }
