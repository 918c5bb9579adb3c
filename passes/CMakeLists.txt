tirc_add_room(passes tirc_ir)
