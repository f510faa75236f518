-- Opens pcap files of link type 247, InfiniBand from the LRH on, as tcpdump writes them on an InfiniBand port.
-- Wireshark refuses that link type, and before 4.6 it offers its file reader interface to Lua only.

local INFINIBAND = 247
local LONGEST_PACKET = 262144
local NANOSECONDS_PER_TICK = { [0xa1b2c3d4] = 1000, [0xa1b23c4d] = 1 }

local handler = FileHandler.new("pcap with InfiniBand link type", "pcap_infiniband",
    "Reads pcap files of link type 247", "rms")

function handler.read_open(file, capture)
    local header = file:read(24)
    if not header or #header < 24 then return false end
    for _, order in ipairs({ "<", ">" }) do
        local magic, _, _, _, snap_length, link_type = Struct.unpack(order .. "I4I4I4I4I4I4", header)
        local tick = NANOSECONDS_PER_TICK[magic]
        if tick and link_type % 0x10000 == INFINIBAND then
            capture.encap = wtap_encaps.INFINIBAND
            capture.time_precision = tick == 1 and wtap_tsprecs.NSEC or wtap_tsprecs.USEC
            capture.snapshot_length = snap_length
            capture.private_table = { record_header = order .. "I4I4I4I4", tick = tick }
            return true
        end
    end
    return false
end

local function read_record(file, capture, frame)
    local header = file:read(16)
    if not header then return false end
    if #header < 16 then error("the file was cut short in the middle of a packet", 0) end
    local format = capture.private_table
    local seconds, ticks, captured, length = Struct.unpack(format.record_header, header)
    if captured > LONGEST_PACKET then error("the file is damaged: a packet of " .. captured .. " bytes", 0) end

    frame.rec_type = wtap_rec_types.PACKET
    frame.flags = wtap_presence_flags.TS + wtap_presence_flags.CAP_LEN
    frame.encap = wtap_encaps.INFINIBAND
    frame.time = NSTime.new(seconds, ticks * format.tick % 1000000000)
    if not frame:read_data(file, captured) then error("the file was cut short in the middle of a packet", 0) end
    frame.captured_length = captured
    frame.original_length = length
    return true
end

function handler.read(file, capture, frame)
    local offset = file:seek()
    return read_record(file, capture, frame) and offset
end

function handler.seek_read(file, capture, frame, offset)
    file:seek("set", offset)
    return read_record(file, capture, frame)
end

register_filehandler(handler)
