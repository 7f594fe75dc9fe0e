-- Each rater's submitted labels in closed rounds, unless set aside. An excluded item has one row, with no bug.
SELECT
  study.slug AS study,
  rated_in.name AS round,
  rated_in.is_training AS is_training,
  rated_in.shows_suggestions
    OR EXISTS (SELECT 1 FROM annotations_labelview WHERE round_id = rated_in.id) AS shows_suggestions,
  rater.name AS rater,
  rater.is_model AS is_model,
  assignment.candidate_id AS candidate_id,
  verdict.bug_count AS bug_count,
  exclusion.name AS exclusion,
  verdict.duplicate_of_id AS duplicate_of,
  bug.position + 1 AS bug_number,
  dimension.key AS dimension,
  label.code_id AS code_id,
  code.top_code AS top_code,
  code.code AS code,
  code.path AS path,
  NULLIF(label.value, '') AS value,
  label.id IS NOT NULL AND label.code_id IS NULL AND label.value = '' AS is_none,
  rated_in.is_open_coding AS is_open_coding
FROM annotations_assignment assignment
JOIN annotations_round rated_in ON rated_in.id = assignment.round_id AND rated_in.state = 'closed'
JOIN annotations_study study ON study.id = rated_in.study_id AND study.hidden_at IS NULL
JOIN annotations_member rater ON rater.id = assignment.rater_id AND NOT rater.is_set_aside
JOIN annotations_annotation annotation ON annotation.id = assignment.annotation_id
JOIN annotations_verdict verdict ON verdict.id = annotation.verdict_id
LEFT JOIN annotations_exclusionreason exclusion ON exclusion.id = verdict.exclusion_id
LEFT JOIN annotations_bug bug ON bug.verdict_id = verdict.id
LEFT JOIN annotations_label label ON label.bug_id = bug.id
LEFT JOIN annotations_dimension dimension ON dimension.id = label.dimension_id
LEFT JOIN bugstudy_codes code ON code.code_id = label.code_id
