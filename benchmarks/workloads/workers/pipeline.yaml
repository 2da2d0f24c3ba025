name: workers
connectors:
  files: {type: jsonl}
  api: {type: http, url: "${API_URL}"}
steps:
  - type: read
    config: {connector: files, resource: new}
  - type: http
    config: {connector: api, path: customers, method: POST}
    queue: true
  - type: write
    config: {connector: files, resource: out/answers}
