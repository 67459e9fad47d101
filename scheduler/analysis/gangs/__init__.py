"""What a live Berth knows of gangs and of set-aside room, worked out from a world."""
