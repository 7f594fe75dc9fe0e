-- Every study, with what must be said wherever its figures are shown.
SELECT
  study.slug AS study,
  study.name AS name,
  study.is_synthetic AS is_synthetic,
  EXISTS (SELECT 1 FROM annotations_member member WHERE member.study_id = study.id AND member.is_model) AS has_model_rater,
  study.credit AS credit,
  (SELECT COUNT(*) FROM annotations_round WHERE study_id = study.id AND state = 'closed') AS closed_rounds
FROM annotations_study study
WHERE study.hidden_at IS NULL
