from example import box_type, is_dead_and_tracked, watch


class Item:
    def __del__(self):
        # A collection here would free the box twice, with no predictable outcome.
        print("within the collector's reach" if is_dead_and_tracked() else "out of reach")


box = box_type()(Item())
watch(box)
del box
