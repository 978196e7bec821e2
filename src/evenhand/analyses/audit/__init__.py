"""Are decisions or scores fair between groups?"""
