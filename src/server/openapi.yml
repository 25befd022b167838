openapi: 3.1.0
info:
  title: Hound
  description: Finds why a CI job is red. Every response carries X-Request-ID, and a retryable error Retry-After.
  version: set when served
security: [{ token: [] }]
paths:
  /health:
    get:
      operationId: health
      summary: Whether the process answers
      security: []
      responses:
        "200": { $ref: "#/components/responses/Probe" }
        default: { $ref: "#/components/responses/Error" }
  /ready:
    get:
      operationId: ready
      summary: Whether the server takes jobs
      security: []
      responses:
        "200": { $ref: "#/components/responses/Probe" }
        "503": { $ref: "#/components/responses/Probe" }
        default: { $ref: "#/components/responses/Error" }
  /analyze:
    post:
      operationId: submit
      summary: Queue a file in the log root, or the body itself
      description: The query describes an upload. A JSON body has the same fields, with log in place of name.
      parameters:
        - { name: Idempotency-Key, in: header, schema: { type: string, minLength: 1, maxLength: 128 } }
        - { name: name, in: query, schema: { type: string, default: upload }, description: "The upload's file name; one that ends in / makes a zip file stand for a folder" }
        - { name: offline, in: query, schema: &offline { type: boolean, description: Call no model } }
        - { name: repo, in: query, schema: &repo { enum: ["."], description: Use the server's --repo-root } }
        - name: source_class
          in: query
          schema: &class { enum: [fork_pr, local_artifact, trusted_branch], description: Only fork_pr has an effect }
        - { name: run_id, in: query, schema: &text { type: string, maxLength: 1024 } }
        - { name: attempt, in: query, schema: &count { type: integer, minimum: 0 } }
        - { name: job_name, in: query, schema: *text }
        - { name: commit, in: query, schema: *text }
        - { name: branch, in: query, schema: *text }
        - { name: environment, in: query, schema: *text }
        - { name: base_branch, in: query, schema: *text }
        - { name: command, in: query, schema: *text, description: "The command that wrote the log; without exit_code, it has not ended" }
        - { name: exit_code, in: query, schema: { type: integer }, description: How that command ended }
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [log]
              properties:
                log: { type: string, description: "A path relative to --log-root, if the server has one" }
                offline: *offline
                repo: *repo
                source_class: *class
                run_id: *text
                attempt: *count
                job_name: *text
                commit: *text
                branch: *text
                environment: *text
                base_branch: *text
                command: *text
                exit_code: { type: integer }
          application/octet-stream:
            schema: { description: "A log or a report, plain or in gzip, or a zip of them" }
      responses:
        "202":
          description: The job is in the store
          content:
            application/json:
              schema:
                type: object
                required: [accepted, job_id]
                properties: { accepted: { const: true }, job_id: &id { type: string, pattern: "^[0-9a-f]{32}$" }, replayed: { const: true } }
        default: { $ref: "#/components/responses/Error" }
  /jobs:
    get:
      operationId: listJobs
      summary: The jobs, newest first
      parameters:
        - { name: status, in: query, schema: &status { enum: [queued, running, completed, failed, canceled] } }
        - { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 1000, default: 100 } }
        - { name: before, in: query, schema: *id, description: The next of the page before }
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                type: object
                required: [jobs, next]
                properties:
                  jobs: { type: array, items: { $ref: "#/components/schemas/Job" } }
                  next: &optional { type: [string, "null"] }
        default: { $ref: "#/components/responses/Error" }
  /jobs/{id}:
    parameters: [&job { name: id, in: path, required: true, schema: *id }]
    get:
      operationId: getJob
      summary: One job
      parameters:
        - { name: wait, in: query, schema: { type: number, minimum: 0, maximum: 30 }, description: Seconds to wait for its end }
      responses:
        "200":
          description: The job
          content: { application/json: { schema: { $ref: "#/components/schemas/Job" } } }
        default: { $ref: "#/components/responses/Error" }
    delete:
      operationId: cancelJob
      summary: Cancel a queued job
      responses:
        "200":
          description: It will not run
          content:
            application/json:
              schema: { type: object, required: [canceled, job_id], properties: { canceled: { const: true }, job_id: *id } }
        default: { $ref: "#/components/responses/Error" }
  /jobs/{id}/report:
    parameters: [*job]
    get:
      operationId: getReport
      summary: A finished job's report
      parameters:
        - { name: format, in: query, schema: { enum: [json, text, markdown, digest], default: json } }
        - name: run
          in: query
          schema: *count
          description: Which run, from 0, the most urgent. Without it, JSON is that one, and the other formats cover all.
      responses:
        "200":
          description: The report
          content:
            application/json: { schema: { $ref: "#/components/schemas/Report" } }
            text/plain: { schema: { type: string } }
            text/markdown: { schema: { type: string } }
        default: { $ref: "#/components/responses/Error" }
  /stats:
    get:
      operationId: stats
      summary: Counts of the jobs in the store
      responses:
        "200":
          description: The counts
          content:
            application/json:
              schema:
                type: object
                required: [jobs, analysis, hound]
                properties:
                  jobs: &counts { type: object, additionalProperties: *count }
                  analysis: { type: object, properties: { engines: *counts, fallback_reasons: *counts } }
                  hound: { type: object, properties: { version: { type: string }, workers: *count, max_queue: *count } }
        default: { $ref: "#/components/responses/Error" }
  /metrics:
    get:
      operationId: metrics
      summary: Metrics for Prometheus
      responses:
        "200": { description: The text format, content: { text/plain: { schema: { type: string } } } }
        default: { $ref: "#/components/responses/Error" }
  /openapi.json:
    get:
      operationId: openapi
      summary: This document
      responses:
        "200": { description: The document, content: { application/json: { schema: { type: object } } } }
        default: { $ref: "#/components/responses/Error" }
components:
  securitySchemes:
    token: { type: http, scheme: bearer }
  responses:
    Probe:
      description: The server's state
      content:
        application/json:
          schema: { type: object, required: [status], properties: { status: { enum: [ok, ready, not_ready] } } }
    Error:
      description: A refusal
      content:
        application/json:
          schema:
            type: object
            required: [error, code, request_id, retryable]
            properties:
              error: { type: string }
              request_id: { type: string }
              retryable: { type: boolean }
              code:
                enum: [invalid_request, invalid_input, invalid_idempotency_key, unsupported_query, unauthorized, not_found,
                  log_not_found, job_not_found, report_not_found, method_not_allowed, request_timeout, idempotency_key_reused,
                  job_not_cancelable, report_not_ready, artifact_too_large, queue_full, rate_limited, internal_error,
                  persistence_unavailable, storage_error, server_shutting_down]
  schemas:
    Job:
      type: object
      required: [id, status, created, updated, report, engine, error, error_code, error_category, retryable, request_id,
        name, attempts, outcome, runs, warnings]
      properties:
        id: *id
        status: *status
        created: &time { type: number, description: Seconds since 1970 }
        updated: *time
        report: { type: [string, "null"], description: The path of report.json on the server that answers }
        engine: { enum: [fallback, llm, merged, null] }
        error: *optional
        error_code: { enum: [invalid_input, invalid_configuration, analysis_failed, worker_lost, internal_error, null] }
        error_category: { enum: [input, configuration, infrastructure, internal, null] }
        retryable: { type: boolean, description: Submitting it again under a new key may work }
        request_id: { type: string }
        name: { type: string }
        attempts: *count
        outcome: { enum: [red, green, incomplete, no_failure_seen, null], description: What the artifact says of the CI run }
        runs: *count
        warnings: { type: array, items: { type: string } }
