"""What an edit must keep of a prompt that the user's own template engine fills."""

from agentdescent._contracts.templates import check_template, template_fields

__all__ = ["check_template", "template_fields"]
