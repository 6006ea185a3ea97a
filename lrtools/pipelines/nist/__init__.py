"""What the LRE03 and LRE09 recipes need: data directories, mock trees and trial lists."""
