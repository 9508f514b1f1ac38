def inner(count):
    total = 0
    for index in range(count):
        total = (total * 31 + index) % 1000003
    return total


def outer():
    return sum(inner(100_000) for _ in range(200))


outer()
