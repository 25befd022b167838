# Commit this file: the gate reads it from the base branch.
version: "1.0"
rules:
  new_failure: block # one that is neither flaky, broken on the base branch nor quarantined
  flaky: warn
