-- The decided bugs' labels under today's codebook. DISTINCT makes one label of two whose codes were merged.
SELECT DISTINCT
  study.slug AS study,
  candidate.id || '-' || (bug.position + 1) AS bug_id,
  candidate.id AS candidate_id,
  project.name AS project,
  dimension.key AS dimension,
  code.top_code AS top_code,
  code.code AS code,
  code.path AS path,
  NULLIF(label.value, '') AS value,
  label.code_id IS NULL AND label.value = '' AS is_none,
  COALESCE(own.origin, decision.origin) AS origin
FROM annotations_candidate candidate
JOIN annotations_study study ON study.id = candidate.study_id AND study.hidden_at IS NULL
JOIN annotations_project project ON project.id = candidate.project_id
JOIN annotations_decision decision ON decision.id = candidate.decision_id
JOIN annotations_bug bug ON bug.verdict_id = decision.verdict_id
JOIN annotations_label label ON label.bug_id = bug.id
JOIN annotations_dimension dimension ON dimension.id = label.dimension_id
LEFT JOIN bugstudy_codes code ON code.code_id = label.code_id
LEFT JOIN annotations_labelorigin own
  ON own.decision_id = decision.id AND own.position = bug.position AND own.dimension_id = dimension.id
WHERE candidate.is_selected
