UPDATE replay_attempt AS attempt SET answer = %(answer)s
FROM replay_operation AS operation
WHERE attempt.id = %(id)s AND operation.id = attempt.operation_id AND operation.no_replay <> 'erased'
