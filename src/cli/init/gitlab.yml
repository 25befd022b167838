# Add `include: .gitlab/hound.yml` to .gitlab-ci.yml, and a masked variable GITLAB_TOKEN with the `api` scope.
# Replace OWNER with whoever publishes Hound's image for you.
hound:
  stage: .post
  when: always
  image:
    name: ghcr.io/OWNER/hound:0.1.0
    entrypoint: [""]
  variables:
    GIT_DEPTH: "0"
  script:
    - hound insights backfill --limit 10 || true
    - hound ci --comment
  cache:
    key: hound
    paths: [hound-output/.hound]
    when: always
  artifacts:
    when: always
    paths: [hound-output/run-*]
    reports:
      codequality: hound-output/gl-code-quality-report.json
