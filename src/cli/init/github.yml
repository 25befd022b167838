# Replace OWNER/hound with the repository that you take Hound from, and merge this file into the default branch.
name: Hound
on:
  workflow_run:
    workflows: [CI]
    types: [completed]
permissions:
  actions: read
  checks: read
  contents: read
  pull-requests: write
jobs:
  hound:
    runs-on: ubuntu-latest
    steps:
      - uses: OWNER/hound@v0.1.0 # nothing is checked out, since a fork's code must not run where the token can write
        with:
          comment: true
