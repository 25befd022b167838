name: Hound
description: Says why CI is red, in annotations, the job summary and a pull request comment.
branding:
  icon: search
  color: red

inputs:
  run:
    description: A Bash script to run. If it fails, Hound proves whose fault that is, and the step fails unless a policy lets it through.
  prove-budget:
    description: How long the proof may take, such as 90s or 15m.
    default: 10m
  install:
    description: A shell command that installs a commit's dependencies, for a proof across a change of them.
  log:
    description: Logs, reports or folders of them in the workspace, one a line. If empty, the failed jobs' logs are fetched.
  outcome:
    description: The outcome of the step that wrote them, if it has continue-on-error. Several are set apart by spaces.
  job-status:
    description: How the job has gone so far. A job that has failed is red, whatever its logs show.
    default: ${{ job.status }}
  repo:
    description: The checkout in which to look for owners and suspects.
    default: .
  out:
    description: The folder for the reports.
    default: hound-output
  offline:
    description: Call no model.
    default: "true"
  source-class:
    description: local_artifact, trusted_branch or fork_pr. A fork's pull request is always fork_pr.
  comment:
    description: Keep one pull request comment up to date.
    default: "false"
  fail:
    description: Fail the step when a failure is found.
    default: "false"
  policy:
    description: A gate policy. The step fails when it blocks the change.
  config:
    description: A configuration file, read with full trust.
  state:
    description: A postgres:// URL or a SQLite file for the history. If empty, it is kept in the Actions cache.
  history-key:
    description: Sets apart the histories of jobs that differ in nothing else, such as the calls of a reusable workflow.
  matrix:
    description: The values that tell this job from the others of its matrix.
    default: ${{ toJSON(matrix) }}
  token:
    description: The token for the job's steps, for fetching logs and for the comment.
    default: ${{ github.token }}
  binary:
    description: A hound to use instead of installing one, as a path in the workspace or a command on the PATH.

outputs:
  report:
    description: The path of the most urgent run's report.json.
    value: ${{ steps.run.outputs.report }}
  ticket:
    description: The path of its ticket.md.
    value: ${{ steps.run.outputs.ticket }}
  severity:
    description: critical, high, medium or low.
    value: ${{ steps.run.outputs.severity }}
  kind:
    description: The kind of failure, or none.
    value: ${{ steps.run.outputs.kind }}
  stage:
    description: ci, build, test, deploy or unknown.
    value: ${{ steps.run.outputs.stage }}
  dedup_key:
    description: The incident's key, which is the same whenever its cause recurs.
    value: ${{ steps.run.outputs.dedup_key }}
  verdict:
    description: flaky, broken_on_base, infrastructure, new or unknown.
    value: ${{ steps.run.outputs.verdict }}
  retry_advised:
    description: true if a plain rerun is likely to pass.
    value: ${{ steps.run.outputs.retry_advised }}

# Values reach the scripts only through `env`: in `run`, the shell would take them for code.
runs:
  using: composite
  steps:
    - id: plan
      name: Check the inputs
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/plan.sh"
      env:
        INPUT_RUN: ${{ inputs.run }}
        INPUT_LOG: ${{ inputs.log }}
        INPUT_REPO: ${{ inputs.repo }}
        INPUT_OUT: ${{ inputs.out }}
        INPUT_OFFLINE: ${{ inputs.offline }}
        INPUT_SOURCE_CLASS: ${{ inputs.source-class }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_FAIL: ${{ inputs.fail }}
        INPUT_POLICY: ${{ inputs.policy }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_STATE: ${{ inputs.state }}
        INPUT_BINARY: ${{ inputs.binary }}
        INPUT_OUTCOME: ${{ inputs.outcome }}
        INPUT_JOB_STATUS: ${{ inputs.job-status }}
        INPUT_MATRIX: ${{ inputs.matrix }}
        INPUT_HISTORY_KEY: ${{ inputs.history-key }}
        HOUND_GITHUB_TOKEN: ${{ inputs.token }}
        # Read in the first step, since it can name another action once one has run.
        ACTION_REPOSITORY: ${{ github.action_repository || github.repository }}
        TRIGGERING_WORKFLOW: ${{ github.event.workflow.name || github.event.workflow_run.path }}
        BRANCH: ${{ github.event.workflow_run.head_branch || github.head_ref || github.ref_name }}
        BASE_BRANCH: ${{ github.event.workflow_run.pull_requests[0].base.ref || github.event.pull_request.base.ref || github.event.merge_group.base_ref || github.event.repository.default_branch }}

    - name: Restore the binary
      if: steps.plan.outputs.binary-key != ''
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.plan.outputs.binary-folder }}
        key: ${{ steps.plan.outputs.binary-key }}

    - id: install
      name: Install the binary
      if: steps.plan.outputs.binary-key != ''
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/install.sh"
      env:
        RELEASES: ${{ steps.plan.outputs.releases }}
        FINGERPRINT: ${{ steps.plan.outputs.fingerprint }}

    # actions/cache alone saves only when the job succeeds, and the red jobs are the ones that matter.
    - name: Save the binary
      if: steps.install.outputs.installed == 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.plan.outputs.binary-folder }}
        key: ${{ steps.plan.outputs.binary-key }}

    - name: Restore the branch's history
      if: steps.plan.outputs.branch-prefix != ''
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.plan.outputs.history-folder }}
        key: ${{ steps.plan.outputs.history-key }}
        restore-keys: |
          ${{ steps.plan.outputs.branch-prefix }}
          ${{ steps.plan.outputs.earlier-branch-prefix }}

    # An entry can be restored only to the path that it was saved from.
    - name: Set it aside
      if: steps.plan.outputs.branch-prefix != ''
      shell: bash
      run: mv "$HISTORY" "$HISTORY-of-branch"
      env:
        HISTORY: ${{ steps.plan.outputs.history-folder }}

    # The branch's own entry does not know what the base branch has broken or mended since.
    - name: Restore the base branch's history
      if: steps.plan.outputs.base-prefix != ''
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.plan.outputs.history-folder }}
        key: ${{ steps.plan.outputs.history-key }}
        restore-keys: |
          ${{ steps.plan.outputs.base-prefix }}
          ${{ steps.plan.outputs.earlier-base-prefix }}

    - id: run
      name: Diagnose
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/run.sh"
      env:
        INPUT_RUN: ${{ inputs.run }}
        INPUT_LOG: ${{ inputs.log }}
        INPUT_REPO: ${{ inputs.repo }}
        INPUT_OUT: ${{ inputs.out }}
        INPUT_OFFLINE: ${{ inputs.offline }}
        INPUT_SOURCE_CLASS: ${{ inputs.source-class }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_FAIL: ${{ inputs.fail }}
        INPUT_POLICY: ${{ inputs.policy }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_STATE: ${{ inputs.state }}
        INPUT_BINARY: ${{ inputs.binary }}
        INPUT_OUTCOME: ${{ inputs.outcome }}
        INPUT_JOB_STATUS: ${{ inputs.job-status }}
        INPUT_MATRIX: ${{ inputs.matrix }}
        INPUT_HISTORY_KEY: ${{ inputs.history-key }}
        INPUT_PROVE_BUDGET: ${{ inputs.prove-budget }}
        INPUT_INSTALL: ${{ inputs.install }}
        HOUND_GITHUB_TOKEN: ${{ inputs.token }}

    - name: Save the history
      if: always() && steps.run.outputs.history-changed == 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.plan.outputs.history-folder }}
        key: ${{ steps.plan.outputs.history-key }}
