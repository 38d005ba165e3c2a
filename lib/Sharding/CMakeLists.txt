add_shardfit_library(ShardfitSharding
  Exchange.cpp
  ExchangeGeometry.cpp
  ExchangeVolume.cpp
  Layout.cpp
  LINK ShardfitSupport)
