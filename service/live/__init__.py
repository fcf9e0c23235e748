"""Aliases that learn from feedback.

A base is a whole model, and a version is a base with a delta of changed rows. A fold makes a new
base under the same metric, and a relearn trains one afresh. A challenge is a relearn that nobody
asked for, which is kept unless it does worse.

The API appends each change to a log. `processor` wakes a thread for its alias, which has `applying`
make the queued changes one `Revision`, and `versions` store that and move the alias to it.
`rebasing` starts a fold or a relearn when one is due, and adopts its model. After the relearn of an
erasure, `erasing` deletes whatever still holds the rows.

`logging` writes the answers that an alias serves to its log. `outcomes` joins feedback to those,
and scores them. `logged` reads both back, as rows.
"""
