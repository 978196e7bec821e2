"""Any metric, group by group. It is written on `evenhand.extend` alone."""
