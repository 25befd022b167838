name: Stand-in for actions/cache/restore
description: See ../cache.sh.
inputs:
  path: {description: One folder., required: true}
  key: {description: The entry's name., required: true}
  restore-keys: {description: One prefix a line.}
runs:
  using: composite
  steps:
    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/../cache.sh" restore
      env:
        FOLDER: ${{ inputs.path }}
        KEY: ${{ inputs.key }}
        PREFIXES: ${{ inputs.restore-keys }}
