from example import size_of


class Document:
    def __init__(self, text):
        self.text = text


# With many of each, some address is reused wherever the allocator starts.
old = [Document("old") for _ in range(1000)]
assert {size_of(document) for document in old} == {3}
addresses = {id(document) for document in old}
del old

new = [Document("rewritten") for _ in range(1000)]
print({size_of(document) for document in new if id(document) in addresses})
