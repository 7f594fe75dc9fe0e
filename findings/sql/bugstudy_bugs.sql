-- The decided bugs, of which the findings are made.
SELECT
  item.study AS study,
  item.candidate_id || '-' || (bug.position + 1) AS bug_id,
  item.candidate_id AS candidate_id,
  bug.position + 1 AS bug_number,
  item.project AS project,
  item.repository AS repository,
  item.number AS number,
  item.title AS title,
  item.landed_at AS landed_at
FROM bugstudy_items item
JOIN annotations_candidate candidate ON candidate.id = item.candidate_id AND candidate.is_selected
JOIN annotations_decision decision ON decision.id = candidate.decision_id
JOIN annotations_bug bug ON bug.verdict_id = decision.verdict_id
