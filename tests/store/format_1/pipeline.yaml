name: customers
connectors:
  files: {type: csv}
  db: {type: sql, url: "sqlite:///target.db"}
steps:
  - type: read
    config: {connector: files, resource: in}
  - type: map
    config:
      fields:
        name: name
        credit: {from: credit, type: decimal}
        kind: {from: kind, values: {A: active}}
  - type: sync_record
    config: {connector: db, resource: customer, source_id: record.name.lower()}
