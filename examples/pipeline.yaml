# A Beam YAML pipeline that mines order lines and saves the result. docs/segments.md shows how to run it.
pipeline:
  transforms:
    - type: Create
      name: Lines
      config:
        elements:
          - {order: 1, product: tea}
          - {order: 1, product: jam}
          - {order: 2, product: tea}
          - {order: 2, product: jam}
          - {order: 2, product: bread}
          - {order: 3, product: tea}
    - type: ToBaskets
      input: Lines
      config: {basket_column: order, item_column: product}
    - type: MREclat
      input: ToBaskets
      config: {min_count: 2}
    - type: AssociationRules
      input: MREclat
      config: {min_confidence: 0.6}
    - type: SaveResult
      input: {itemsets: MREclat, rules: AssociationRules}
      config: {path: "{{ output }}"}

providers:
  - include: "{{ providers }}"
