format: 2
claims:
- text: Crashes lead.
  generalises: false
  checks:
  - kind: rank
    dimension: symptom
    code: [Crash]
    is: '1'
