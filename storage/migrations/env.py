"""Alembic's entry point. `storage.database` hands over the connection."""

from alembic import context

from tooltrial.storage.tables import metadata

context.configure(context.config.attributes["connection"], target_metadata=metadata, render_as_batch=True)
context.run_migrations()
