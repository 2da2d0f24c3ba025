# yaml-language-server: $schema=pipeline.schema.json
# Syncs a customer export into SQLite. Try `fieldwright plan` on this file, then `run`, then `run` again.
name: customers

connectors:
  export: {type: csv}
  db: {type: sql, url: "sqlite:///customers.db"}

steps:
  - type: read
    config: {connector: export, resource: customers}

  - type: map
    config:
      skip_record: record.Status == 'TEST'
      fields:
        code: {from: Customer No, key: true}
        name: Company
        email: {from: E-Mail, code: value.lower() or None}
        phone: Phone
        address: {code: "f'{record.Street}, {record.Postcode} {record.City}'"}
        country: {from: Country, values: {D: DE, DE: DE, Germany: DE, AT: AT, CH: CH, NO: NO}, default: DE}
        credit_limit: {from: Credit Limit, type: decimal, locale: de, default: 0}
        customer_since: {from: Since, type: date, format: d.M.yyyy}
        active: {from: Status, values: {A: true, a: true, I: false}}

  - type: sync_record
    config: {connector: db, resource: customer, create_table: true}

tests:
  - name: German numbers and dates
    input:
      {Customer No: "00420", Company: Lindwurm Papier GmbH, E-Mail: Post@Lindwurm.example, Phone: "", Street: Am Wehr 4,
       Postcode: "01067", City: Dresden, Country: D, Credit Limit: "12.500,00", Since: 4.5.2019, Status: A}
    expect:
      {code: "00420", name: Lindwurm Papier GmbH, email: post@lindwurm.example, phone: "",
       address: "Am Wehr 4, 01067 Dresden", country: DE, credit_limit: 12500, customer_since: 2019-05-04, active: true}
