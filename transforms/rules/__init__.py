"""Association rules, their measures, and recommendations."""
