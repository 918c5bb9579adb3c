tirc_add_room(ir fmt::fmt)
