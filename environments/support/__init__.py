"""What every folder needs, and what belongs to no task.

Most code needs only `arrays`, `errors`, `parameters` and `protocols`. `table_reader` reads users'
tables, with the help of `headers`, `numbers`, `text` and `workbooks`. `user_code` loads users'
modules, and `simd` has short vectors for compiled loops.
"""
