shardfit_dialect(Sdy sdy)
