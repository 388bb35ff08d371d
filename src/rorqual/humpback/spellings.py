"""What people's tables call the columns that say who sang, where and when."""

ORIGIN_COLUMNS = {"site": ("site", "location"), "season": ("season", "year"), "singer": ("singer",)}
