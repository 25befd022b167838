# Settings for Hound. `hound config validate` checks this file.
version: 1

# Hound masks known secrets by itself. These expressions mask yours too.
# redact:
#   patterns:
#     - 'ACME-[0-9a-f]{32}'

# Names the part of the project that a failure belongs to. The first glob that fits wins.
# components:
#   'src/billing/**': billing

# Changes the severity of a kind of failure, in one deployment environment or by default.
# policy:
#   severity_overrides:
#     default:
#       lint_failure: medium
#     production:
#       migration_failed: critical
