"""Would people have been treated differently, had a protected attribute been different?"""
