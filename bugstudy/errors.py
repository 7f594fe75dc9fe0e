class Refusal(Exception):
    """Something that the user can put right. The message says how, and nothing was changed."""

    status = 400


class Forbidden(Refusal):
    """The user's role, or the blindness of an open round, does not allow this."""

    status = 403


class Conflict(Refusal):
    """What the user worked from has changed since they read it."""

    status = 409
