"""The processes behind `linserve serve`: supervisor → workers and a trainer → job runners."""
