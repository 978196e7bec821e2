"""Does a text's score change when only the name, pronouns and titles change?"""
