# The transforms for Beam YAML. A pipeline names this file under `providers`, with `- include: PATH`.
- type: python
  config: {}
  transforms:
    ReadBaskets: transforms.ReadBaskets
    ToBaskets: transforms.ToBaskets
    MREclat: transforms.MREclat
    Apriori: transforms.Apriori
    CountItemsets: transforms.CountItemsets
    AssociationRules: transforms.AssociationRules
    ReadRules: transforms.ReadRules
    SaveResult: transforms.SaveResult
