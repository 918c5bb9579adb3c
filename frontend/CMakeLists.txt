tirc_add_room(frontend tirc_ir)
