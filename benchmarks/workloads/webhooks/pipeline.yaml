name: webhooks
connectors:
  db: {type: sql, url: "${DATABASE_URL}"}
triggers:
  - {type: webhook, path: orders, auth: {type: bearer, token: a-token-for-the-benchmark}}
steps:
  - type: map
    config:
      fields:
        number: {from: order.number, key: true}
        total: order.total
  - type: sync_record
    config: {connector: db, resource: orders}
