"""Questions about a rule beyond its count: is it any good, and is it the only one?"""
