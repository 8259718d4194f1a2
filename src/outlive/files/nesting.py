"""How deeply plain data is nested, found without recursion."""


def is_deeper(value: object, max_depth: int) -> bool:
    """Whether it has more than that many lists and mappings inside one another, as one that holds itself has."""
    level = [value]
    for _ in range(max_depth + 1):
        if not (holders := {id(each): each for each in level if isinstance(each, list | tuple | dict)}):
            return False
        level = [inner for each in holders.values() for inner in (each.values() if isinstance(each, dict) else each)]
    return True
