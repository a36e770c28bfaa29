"""The scripted model, under the name that users import it by."""

from tooltrial.standins.scripted_model import Reply, Request, Script, ScriptedModel, steps

__all__ = ["Reply", "Request", "Script", "ScriptedModel", "steps"]
