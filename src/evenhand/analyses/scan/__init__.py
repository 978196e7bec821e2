"""Which subgroup is treated worst?"""
