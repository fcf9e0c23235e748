"""Aliases that learn from feedback.

The API appends each change to a log. `processor` wakes a thread for its alias, which has `applying`
make the queued changes one `Revision`, and `versions` store that and move the alias to it.
`rebasing` starts a fold or a relearn when one is due, and adopts its model. After the relearn of an
erasure, `erasing` deletes whatever still holds the rows.
"""
